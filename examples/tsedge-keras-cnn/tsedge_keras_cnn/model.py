from typing import Any

import keras

import tsedge


class KerasCnn(tsedge.KerasModel):
    def build(self, inputs: Any) -> Any:
        x = inputs  # (batch, time, channels), standardised
        for kernel in (7, 5):
            x = keras.layers.Conv1D(32, kernel, padding="same", use_bias=False)(x)
            x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x))
        return keras.Model(inputs, keras.layers.Dense(self.classes)(keras.layers.GlobalAveragePooling1D()(x)))
