/* Replays records from stdin through an exported model's public functions, and prints what they give as JSON lines.
 * A record is a command and a sample, all as floats.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum { PUSH_AND_DRAIN, PUSH_ONLY, GAP, RESET, SKIP_TO_32_BITS };

static model_stream stream;
static model_detector detector;

static void print_fault(const model_fault *fault) {
    const char *separator = "";
    if (!fault->problem) {
        printf("\"fault\": null}\n");
        return;
    }
    printf("\"fault\": \"");
    for (int channel = 0; channel < MODEL_CHANNELS; channel++) {
        if (!fault->channels[channel]) continue;
        printf("%s%s", separator, model_channels[channel]);
        separator = ", ";
    }
    printf(": %s\"}\n", model_problems[fault->problem]);
}

static void print_events(const model_event *events, int count) {
    for (const model_event *event = events; event < events + count; event++) {
        printf("{\"kind\": \"%s\", ", event->is_start ? "start" : "end");
        printf("\"label\": \"%s\", ", model_label_text(event->label));
        printf("\"index\": %" PRIu64 ", \"detected\": %" PRIu64 ", ", event->index, event->detected);
        printf("\"confidence\": %.9g, ", (double)event->confidence);
        print_fault(&event->fault);
    }
}

static void print_decision(const float *out) {
    model_fault fault;
    model_event events[MODEL_MAX_EVENTS];
    printf("{\"kind\": \"decision\", \"label\": \"%s\", ", model_label_text(model_label(&stream)));
    printf("\"index\": %" PRIu64 ", \"pushed\": %" PRIu64 ", ", stream.index, stream.count);
    printf("\"fresh\": %d, ", stream.fresh);
    for (int at = 0; at < MODEL_OUTPUTS; at++) printf("%s%.9g", at ? ", " : "\"out\": [", (double)out[at]);
    printf("], ");
#ifdef MODEL_EMBEDDING_WIDTH
    printf("\"embedding_0\": %.9g, ", (double)model_embedding(&stream)[0]);
#endif
    if (model_get_fault(&stream, &fault) != (fault.problem != 0)) abort();
    print_fault(&fault);
    print_events(events, model_detect(&detector, &stream, events));
}

int main(void) {
    float record[1 + MODEL_CHANNELS];
    model_event events[MODEL_MAX_EVENTS];
    while (fread(record, sizeof record, 1, stdin) == 1) {
        const int command = (int)record[0];
        if (command == PUSH_AND_DRAIN || command == PUSH_ONLY) {
            const float *out = model_push(&stream, record + 1);
            for (; out; out = command == PUSH_ONLY ? NULL : model_next(&stream)) print_decision(out);
        } else if (command == SKIP_TO_32_BITS) {
            stream.count = UINT32_MAX - (uint32_t)record[1] + UINT64_C(1);
        } else {
            if (command == RESET) memset(&stream, 0xFF, sizeof stream);
            (command == RESET ? model_reset : model_gap)(&stream);
            if (model_label(&stream) != MODEL_NO_DECISION || model_detect(&detector, &stream, events)) abort();
        }
    }
    print_events(events, model_end_events(&detector, events));
    printf("{\"kind\": \"counts\", \"gaps\": %" PRIu32 ", \"overflows\": %" PRIu32 ", \"dropped\": %" PRIu32 "}\n",
           stream.gaps, stream.overflows, stream.dropped);
    return 0;
}
