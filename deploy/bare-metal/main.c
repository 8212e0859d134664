/* Classifies a recording, and prints a line for each decision and event, with tabs between the fields:
 *
 *   decision    INDEX  LABEL  PROBABILITY ...        [FAULT]
 *   start, end  INDEX  LABEL  DETECTED  CONFIDENCE   [FAULT]
 */
#include <stdio.h>
#include <stdlib.h>

#include "exported.h"
#include "recording.h"

static model(stream) stream;
static model(detector) detector;

static void end_line(const model(fault) *fault) {
    const char *separator = "\t";
    for (int channel = 0; channel < MODEL(CHANNELS); channel++) {
        if (!fault->channels[channel]) continue;
        printf("%s%s", separator, model(channels)[channel]);
        separator = ", ";
    }
    if (fault->problem) printf(": %s", model(problems)[fault->problem]);
    printf("\n");
}

/* newlib-nano prints no 64-bit numbers, and no recording is long enough to need them. */
static void print_decision(const float *probabilities) {
    model(fault) fault;
    model(get_fault)(&stream, &fault);
    printf("decision\t%lu\t%s", (unsigned long)stream.index, model(label_text)(model(label)(&stream)));
    for (int label = 0; label < MODEL(OUTPUTS); label++) printf("\t%.6f", (double)probabilities[label]);
    end_line(&fault);
}

static void print_events(const model(event) *events, int count) {
    for (const model(event) *event = events; event < events + count; event++) {
        printf("%s\t%lu\t", event->is_start ? "start" : "end", (unsigned long)event->index);
        printf("%s\t%lu\t", model(label_text)(event->label), (unsigned long)event->detected);
        printf("%.6f", (double)event->confidence);
        end_line(&event->fault);
    }
}

int main(void) {
    float sample[MODEL(CHANNELS)];
    model(event) events[MODEL(MAX_EVENTS)];

    model(reset)(&stream);
    while (recording_read(sample)) {
        for (const float *out = model(push)(&stream, sample); out; out = model(next)(&stream)) {
            print_decision(out);
            print_events(events, model(detect)(&detector, &stream, events));
        }
    }
    print_events(events, model(end_events)(&detector, events));

    if (stream.overflows) {
        printf("# the model overflowed on %lu windows; are the units those of the training data?\n",
               (unsigned long)stream.overflows);
    }
    if (stream.index == 0) {
        fprintf(stderr, "no decision fell; one needs %ld samples without a gap\n", (long)MODEL(WINDOW));
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
