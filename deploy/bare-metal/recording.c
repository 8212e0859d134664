#include "recording.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "exported.h"

#define PATH "/dev/fd/3" /* where the Makefile opens the recording for QEMU */
#define MAX_LINE 65536
#define MAX_COLUMNS 2048
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static FILE *file;
static unsigned long line_number;
static char *cells[MAX_COLUMNS];
static int column_count; /* 0 before the first row */
static int columns[MODEL(CHANNELS)]; /* of each channel */

__attribute__((format(printf, 1, 2), noreturn)) static void fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fprintf(stderr, "line %lu of the recording: ", line_number);
    vfprintf(stderr, format, values);
    fputs("\n", stderr);
    va_end(values);
    exit(EXIT_FAILURE);
}

static bool is_padding(char character) {
    return isspace((unsigned char)character) || character == '"';
}

static char *trimmed(char *text) {
    while (is_padding(*text)) text++;
    for (char *end = text + strlen(text); end > text && is_padding(end[-1]); end--) end[-1] = '\0';
    return text;
}

/* The next line that is neither empty nor a comment, or NULL. `#1` is no comment, but a channel without a name. */
static char *read_line(void) {
    static char line[MAX_LINE];
    for (int character = 0; character != EOF;) {
        size_t length = 0;
        line_number++;
        while ((character = getc(file)) != EOF && character != '\n') {
            if (length == MAX_LINE - 1) fail("it is too long");
            line[length++] = (char)character;
        }
        line[length] = '\0';

        const size_t mark = strlen(BYTE_ORDER_MARK);
        char *text = trimmed(strncmp(line, BYTE_ORDER_MARK, mark) == 0 ? line + mark : line);
        const bool is_comment = text[0] == '#' && !isdigit((unsigned char)text[1]);
        if (text[0] && !is_comment) return text;
    }
    return NULL;
}

/* Fills `cells` from the next row. Returns their number, which is 0 at the end of the file. */
static int read_row(void) {
    int count = 0;
    for (char *cell = read_line(); cell;) {
        if (count == MAX_COLUMNS) fail("it has too many columns");
        char *comma = strchr(cell, ',');
        if (comma) *comma = '\0';
        cells[count++] = trimmed(cell);
        cell = comma ? comma + 1 : NULL;
    }
    return count;
}

static bool parse(const char *cell, float *value) {
    char *end;
    *value = strtof(cell, &end);
    if (end == cell) *value = NAN;
    return *end == '\0';
}

static bool is_header(void) {
    float value;
    for (int column = 0; column < column_count; column++) {
        if (!parse(cells[column], &value)) return true;
    }
    return false;
}

static int column_named(const char *name) {
    for (int column = 0; column < column_count; column++) {
        if (strcasecmp(cells[column], name) == 0) return column;
    }
    fail("the header has no column '%s' between commas; a file without a header is taken in the model's order", name);
}

/* Finds each channel's column. Returns the number of cells in the first row of samples. */
static int read_first_row(void) {
    file = fopen(PATH, "r");
    if (!file) fail("cannot open %s", PATH);
    column_count = read_row();
    if (column_count == 0) fail("there are no samples");

    const bool has_header = is_header();
    if (!has_header && column_count != MODEL(CHANNELS)) {
        fail("it has %d columns and no header, but the model has %d channels", column_count, MODEL(CHANNELS));
    }
    for (int channel = 0; channel < MODEL(CHANNELS); channel++) {
        columns[channel] = has_header ? column_named(model(channels)[channel]) : channel;
    }
    return has_header ? read_row() : column_count;
}

bool recording_read(float *sample) {
    const int count = file ? read_row() : read_first_row();
    if (count == 0) return false;
    if (count != column_count) fail("it has %d columns, but the first line has %d", count, column_count);
    for (int channel = 0; channel < MODEL(CHANNELS); channel++) {
        const char *cell = cells[columns[channel]];
        if (!parse(cell, &sample[channel])) fail("'%s' is no number", cell);
    }
    return true;
}
