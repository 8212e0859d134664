/* Lets this example serve a model of any name. A firmware would include NAME.h, and call NAME_push and so on.
 * The Makefile defines EXPORTED_HEADER as "NAME.h", EXPORTED_NAME as NAME, and EXPORTED_CAPITALS as that in capitals.
 */
#ifndef EXPORTED_H
#define EXPORTED_H

#include EXPORTED_HEADER

#define PASTE(name, suffix) name##_##suffix
#define PREFIXED(name, suffix) PASTE(name, suffix)

/* model(push) is NAME_push, and MODEL(CHANNELS) is NAME_CHANNELS in capitals. */
#define model(suffix) PREFIXED(EXPORTED_NAME, suffix)
#define MODEL(suffix) PREFIXED(EXPORTED_CAPITALS, suffix)

#endif
