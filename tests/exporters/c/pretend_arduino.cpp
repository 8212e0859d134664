// Runs a sketch on the host. The clock is simulated, and the analogue pins are read from stdin, until that ends.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { A0, A1, A2 };

// The clock passes 2^32 microseconds early on. It stalls once, for two samples.
const uint64_t START_US = (UINT64_C(1) << 32) - 500000;
const uint64_t STALL_AT_US = START_US + 2001000;
const uint64_t STALL_US = 59000;
const uint64_t LOOP_US = 1000;

static uint64_t now_us = START_US;

uint32_t micros() { return (uint32_t)now_us; }
uint32_t millis() { return (uint32_t)(now_us / 1000); }

int analogRead(int) {
    int value;
    if (scanf("%d", &value) != 1) exit(0);
    return value;
}

struct {
    void begin(long) {}
    void print(char character) { putchar(character); }
    void print(const char *text) { fputs(text, stdout); }
    void print(uint32_t number) { printf("%u", number); }
    void print(float number, int decimals) { printf("%.*f", decimals, number); }
    void println() { print("\r\n"); }
    template <typename Value> void println(Value value) {
        print(value);
        println();
    }
} Serial;

#include "log_and_classify.ino"

int main() {
    setup();
    for (;;) {
        now_us += now_us == STALL_AT_US ? STALL_US : LOOP_US;
        loop();
    }
}
