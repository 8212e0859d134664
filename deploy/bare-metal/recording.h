/* Stands in for a sensor: reads samples from a CSV file on the host. */
#ifndef RECORDING_H
#define RECORDING_H

#include <stdbool.h>

/* Gives the next sample in the order of the model's channels, or false at the end. Bad input ends the program.
 *
 * With a header, the model's channels are found by name, and other columns are passed over. Without one, the columns
 * must be the channels. An empty cell is a missing value. Times are not read, so the file must be at the model's rate.
 */
bool recording_read(float *sample);

#endif
