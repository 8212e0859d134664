"""A small network in Keras. Training, export and incremental streaming come from the host."""

from typing import Any

import keras

import tsedge


class KerasCnn(tsedge.KerasModel):
    def build(self, inputs: Any) -> Any:
        x = inputs  # (batch, time, channels), standardised
        for kernel_size in (7, 5):
            x = keras.layers.Conv1D(filters=32, kernel_size=kernel_size, padding="same", use_bias=False)(x)
            x = keras.layers.BatchNormalization(momentum=0.9)(x)
            x = keras.layers.ReLU()(x)  # (batch, time, 32)
        x = keras.layers.GlobalAveragePooling1D()(x)  # (batch, 32)
        logits = keras.layers.Dense(self.classes)(x)
        return keras.Model(inputs, logits)
