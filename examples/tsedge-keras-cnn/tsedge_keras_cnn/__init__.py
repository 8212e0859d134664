"""What this plugin offers: a model that is written in Keras. It is named as text, so that Keras is imported late."""

import tsedge


@tsedge.hookimpl
def tsedge_models() -> list[tsedge.ModelSpec]:
    return [
        tsedge.ModelSpec(
            name="keras-cnn",
            summary="Two convolutions, in Keras",
            target="tsedge_keras_cnn.model:KerasCnn",
            settings=tsedge.Recipe,
        )
    ]
