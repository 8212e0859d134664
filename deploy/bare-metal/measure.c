/* Prints what a model costs on the start of a recording: instructions for each decision, and RAM. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "exported.h"
#include "recording.h"

#define MAX_DECISIONS 100
#define MAX_SAMPLES (MODEL(WINDOW) + MAX_DECISIONS * MODEL(HOP))

static model(stream) stream;
static model(detector) detector;

/* They are read beforehand, so that neither the count nor the stack has any of stdio in it. */
static float samples[MAX_SAMPLES][MODEL(CHANNELS)];
static size_t sample_count;

/* Counts from the first decision to the last, with all the pushes between them. */
static void measure(const char *what, bool with_events) {
    static model(event) events[MODEL(MAX_EVENTS)];
    uint64_t instructions = 0;
    uint32_t at_last_decision = 0;
    unsigned long decisions = 0;

    model(reset)(&stream);
    board_paint_stack();
    for (size_t at = 0; at < sample_count; at++) {
        if (!model(push)(&stream, samples[at])) continue;
        if (with_events) model(detect)(&detector, &stream, events);
        const uint32_t now = board_instructions();
        if (decisions++) instructions += now - at_last_decision;
        at_last_decision = now;
    }
    const size_t stack_bytes = board_stack_used();

    if (decisions < 2) {
        fprintf(stderr, "measuring needs %ld samples without a gap\n", (long)MODEL(WINDOW) + MODEL(HOP));
        exit(EXIT_FAILURE);
    }
    const size_t state_bytes = sizeof stream + (with_events ? sizeof detector + sizeof events : 0);
    printf("%s: %lu instructions per decision, %lu bytes of state, %lu bytes of stack\n", what,
           (unsigned long)(instructions / (decisions - 1)), (unsigned long)state_bytes, (unsigned long)stack_bytes);
}

int main(void) {
    board_check_counter();
    while (sample_count < MAX_SAMPLES && recording_read(samples[sample_count])) sample_count++;
    measure("pushes", false);
    measure("with labels and events", true);
    return EXIT_SUCCESS;
}
