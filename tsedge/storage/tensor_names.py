"""The names of the inputs and outputs of an exported graph."""

WINDOW = "window"  # the first input of a windowed graph: (batch, channels, time)
SAMPLES = "samples"  # the first input of a step graph: (batch, hop, channels)
FAULTS = "faults"  # the output of the sensor check, in every task

# Of classification.
PROBABILITIES = "probabilities"
LOGITS = "logits"  # they serve an export's checks, and are in no file

# Of embedding, besides those.
EMBEDDING = "embedding"
PROTOTYPES = "prototypes"  # an input with a default
