"""Registers a model that is written in Keras."""

import tsedge


@tsedge.hookimpl
def tsedge_models() -> list[tsedge.ModelSpec]:
    return [
        tsedge.ModelSpec("keras-cnn", "Two convolutions, in Keras", "tsedge_keras_cnn.model:KerasCnn", tsedge.Recipe)
    ]
