/* Streams a model.stream.onnx through onnxruntime's C API.
 *
 *   cc stream.c -I$PREFIX/include/onnxruntime -I$PREFIX/include/onnxruntime/core/session \
 *      -L$PREFIX/lib -lonnxruntime -Wl,-rpath,$PREFIX/lib -o stream
 *   ./stream model.stream.onnx < samples.csv
 *
 * Input: a sample a line, in the model's channel order and at its rate, with commas or spaces and no header.
 * Output: a line for each decision, with its index, the best class's position and every probability.
 * The position is -1 where a sensor has failed.
 * Holes, resampling, unknown input, enrolled classes and events are the Python runtime's, and not done here.
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <onnxruntime_c_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi *ort;
static OrtAllocator *allocator;

static void fail(const char *message) {
    fprintf(stderr, "stream: %s\n", message);
    exit(1);
}

static void check(OrtStatus *status) {
    if (status) fail(ort->GetErrorMessage(status));
}

/* The card's first "window" key is the top-level one; within a JSON string, its quotes would be escaped. */
static long read_window(OrtSession *session) {
    OrtModelMetadata *metadata;
    char *card;
    check(ort->SessionGetModelMetadata(session, &metadata));
    check(ort->ModelMetadataLookupCustomMetadataMap(metadata, allocator, "tsedge", &card));
    if (!card || !strstr(card, "\"kind\": \"step\"")) fail("this is no model.stream.onnx of tsedge");
    if (!strstr(card, "\"format\": 1,") && !strstr(card, "\"format\": 2,") && !strstr(card, "\"format\": 3,"))
        fail("this program reads formats 1 to 3");
    return atol(strstr(card, "\"window\": ") + strlen("\"window\": "));
}

/* A protobuf integer: groups of seven bits, the lowest first. */
static uint64_t read_varint(FILE *file) {
    uint64_t value = 0;
    for (int shift = 0, byte; shift < 64 && (byte = getc(file)) != EOF; shift += 7) {
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) break;
    }
    return value;
}

/* The CRC-32 of the serialised graph. The outermost fields of an ONNX file are integers, or have their length first. */
static uint32_t graph_checksum(const char *path) {
    enum { GRAPH_FIELD = 7, LENGTH_PREFIXED = 2 };
    const uint32_t polynomial = 0xEDB88320;
    uint32_t crc = 0xFFFFFFFF;
    FILE *file = fopen(path, "rb");
    if (!file) fail("cannot open the model");
    for (uint64_t tag; (tag = read_varint(file)) != 0;) {
        uint64_t length = read_varint(file);
        if (tag % 8 != LENGTH_PREFIXED) continue;
        for (int byte; length > 0 && (byte = getc(file)) != EOF; length--) {
            if (tag / 8 != GRAPH_FIELD) continue;
            crc ^= (uint32_t)byte;
            for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? polynomial : 0);
        }
    }
    fclose(file);
    return ~crc;
}

/* Zeroed weights still load, and give other probabilities. Files of format 1 have no checksum. */
static void refuse_damage(OrtSession *session, const char *path) {
    OrtModelMetadata *metadata;
    char *stored;
    check(ort->SessionGetModelMetadata(session, &metadata));
    check(ort->ModelMetadataLookupCustomMetadataMap(metadata, allocator, "tsedge.graph_crc32", &stored));
    if (stored && strtoul(stored, NULL, 16) != graph_checksum(path))
        fail("the model is damaged: its checksum does not match. Copy or export it again");
}

/* Zeros in the shape of an input, for a batch of one. */
static OrtValue *zeros(OrtSession *session, size_t input, int64_t shape[3], float **data) {
    OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *tensor;
    OrtValue *value;
    check(ort->SessionGetInputTypeInfo(session, input, &type));
    check(ort->CastTypeInfoToTensorInfo(type, &tensor));
    check(ort->GetDimensions(tensor, shape, 3));
    ort->ReleaseTypeInfo(type);
    shape[0] = 1;
    check(ort->CreateTensorAsOrtValue(allocator, shape, 3, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
    check(ort->GetTensorMutableData(value, (void **)data));
    memset(*data, 0, (size_t)(shape[1] * shape[2]) * sizeof(float));
    return value;
}

static int parse_sample(char *line, float *sample, int64_t channels) {
    for (int64_t channel = 0; channel < channels; channel++) {
        char *end;
        sample[channel] = strtof(line, &end);
        if (end == line || !(fabsf(sample[channel]) < 1e15f)) return 0;
        line = end + strspn(end, ", \t\r\n");
    }
    return *line == '\0';
}

/* The values of an output, and how many they are. */
static size_t values_of(OrtValue *output, float **values) {
    OrtTensorTypeAndShapeInfo *shape;
    size_t count;
    check(ort->GetTensorTypeAndShape(output, &shape));
    check(ort->GetTensorShapeElementCount(shape, &count));
    ort->ReleaseTensorTypeAndShapeInfo(shape);
    check(ort->GetTensorMutableData(output, (void **)values));
    return count;
}

static int has_output(OrtSession *session, const char *wanted) {
    size_t count;
    check(ort->SessionGetOutputCount(session, &count));
    for (size_t at = 0; at < count; at++) {
        char *name;
        check(ort->SessionGetOutputName(session, at, allocator, &name));
        if (!strcmp(name, wanted)) return 1;
    }
    return 0;
}

/* `faults` is NULL for a model that has no such output. A value above 0 in it is a fault. */
static void print_decision(long long index, OrtValue *output, OrtValue *faults) {
    float *probabilities, *fault_scores;
    size_t classes = values_of(output, &probabilities), fault_count = faults ? values_of(faults, &fault_scores) : 0;
    long best = 0;
    for (size_t at = 1; at < classes; at++)
        if (probabilities[at] > probabilities[best]) best = (long)at;
    for (size_t at = 0; at < fault_count; at++)
        if (fault_scores[at] > 0) best = -1;
    printf("%lld %ld", index, best);
    for (size_t at = 0; at < classes; at++) printf(" %.7g", probabilities[at]);
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc != 2) fail("usage: stream model.stream.onnx < samples.csv");
    setenv("ORT_DISABLE_TELEMETRY", "1", 0);
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "tsedge", &env));
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, 1));
    check(ort->CreateSession(env, argv[1], options, &session));
    long window = read_window(session);
    refuse_damage(session, argv[1]);

    /* Input 0 is `samples`, and output 0 `probabilities`. Then input state_i pairs with output next_state_i.
     * The output `faults` is asked for last. */
    size_t count;
    check(ort->SessionGetInputCount(session, &count));
    char *input_names[count], output_text[count][32];
    const char *output_names[count + 1];
    OrtValue *inputs[count], *outputs[count + 1];
    size_t output_count = count + has_output(session, "faults");
    output_names[count] = "faults";
    outputs[count] = NULL;
    int64_t shape[3], state_shape[3];
    float *samples, *state;
    for (size_t at = 0; at < count; at++) {
        check(ort->SessionGetInputName(session, at, allocator, &input_names[at]));
        snprintf(output_text[at], sizeof output_text[at], "next_%s", input_names[at]);
        output_names[at] = at ? output_text[at] : "probabilities";
        inputs[at] = at ? zeros(session, at, state_shape, &state) : zeros(session, at, shape, &samples);
        outputs[at] = at ? zeros(session, at, state_shape, &state) : NULL;
    }

    /* The first hop is short, so that a step ends where the first window does. */
    int64_t hop = shape[1], channels = shape[2], filled = (hop - window % hop) % hop;
    char line[65536];
    for (long long index = 1; fgets(line, sizeof line, stdin); index++) {
        if (!parse_sample(line, samples + filled * channels, channels)) {
            fprintf(stderr, "stream: line %lld is not %d finite numbers\n", index, (int)channels);
            return 1;
        }
        if (++filled < hop) continue;
        filled = 0;
        check(ort->Run(session, NULL, (const char *const *)input_names, (const OrtValue *const *)inputs, count,
                       output_names, output_count, outputs));
        for (size_t at = 1; at < count; at++) {
            OrtValue *next = outputs[at];
            outputs[at] = inputs[at];
            inputs[at] = next;
        }
        if (index >= window) print_decision(index, outputs[0], outputs[count]);
    }
    return 0;
}
