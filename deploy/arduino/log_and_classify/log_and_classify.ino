// Logs samples over the serial port, and classifies them once a model lies beside this file.
//
// 1. Make read_sensor() read your sensor, and upload. Save the output in a folder for each class.
// 2. tsedge train recordings -o run --window 1s
// 3. tsedge export --c run -o THIS_FOLDER, and upload again.
//
// Each line names its values, so a recording may begin anywhere. Results are in lines that begin with #, which
// tsedge passes over: the output stays fit for `tsedge train` and `tsedge stream serial://PORT`.

#if __has_include("model.h")
#include "model.h"
#endif

const long BAUD = 115200;  // about 11,000 characters a second, which the lines must fit
const int DECIMALS = 4;
const int CHANNELS = 3;
const char *const CHANNEL_NAMES[CHANNELS] = {"x", "y", "z"};

#ifdef MODEL_SAMPLE_RATE
const float SAMPLE_RATE = MODEL_SAMPLE_RATE;
#else
const float SAMPLE_RATE = 50;  // in Hz
#endif
const uint32_t PERIOD_US = 1e6 / SAMPLE_RATE + 0.5;

uint32_t last_due_us;

// Here, an analogue accelerometer. Give NAN for a value that could not be read.
void read_sensor(float *sample) {
  sample[0] = analogRead(A0);
  sample[1] = analogRead(A1);
  sample[2] = analogRead(A2);
}

void log_sample(uint32_t time_ms, const float *sample) {
  Serial.print("time_ms:");
  Serial.print(time_ms);
  for (int channel = 0; channel < CHANNELS; channel++) {
    Serial.print(',');
    Serial.print(CHANNEL_NAMES[channel]);
    Serial.print(':');
    Serial.print(sample[channel], DECIMALS);
  }
  Serial.println();
}

#ifdef MODEL_CHANNELS
static_assert(MODEL_CHANNELS == CHANNELS, "the model was trained on other channels than this sketch reads");

model_stream stream;
model_detector detector;
#endif

void classify(const float *sample) {
#ifdef MODEL_CHANNELS
  for (const float *out = model_push(&stream, sample); out; out = model_next(&stream)) {
    Serial.print("# decision: ");
    Serial.println(model_label_text(model_label(&stream)));

    model_event events[MODEL_MAX_EVENTS];
    const int count = model_detect(&detector, &stream, events);
    for (int at = 0; at < count; at++) {
      Serial.print(events[at].is_start ? "# start: " : "# end: ");
      Serial.println(model_label_text(events[at].label));
    }
  }
#else
  (void)sample;
#endif
}

// The model fills a few missing samples, and starts afresh after more.
void miss_samples(uint32_t count) {
  float missing[CHANNELS];
  for (int channel = 0; channel < CHANNELS; channel++) missing[channel] = NAN;
  for (uint32_t at = 0; at < count; at++) classify(missing);
  Serial.print("# samples missed, since the model or the port is too slow: ");
  Serial.println(count);
}

void setup() {
  Serial.begin(BAUD);
  last_due_us = micros();
}

void loop() {
  const uint32_t periods = (uint32_t)(micros() - last_due_us) / PERIOD_US;
  if (periods == 0) return;
  last_due_us += periods * PERIOD_US;

  float sample[CHANNELS];
  const uint32_t time_ms = millis();
  read_sensor(sample);

  if (periods > 1) miss_samples(periods - 1);
  log_sample(time_ms, sample);
  classify(sample);
}
