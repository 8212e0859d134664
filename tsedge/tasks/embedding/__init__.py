"""Classes as places in an embedding, so that unknown input is rejected and classes can be enrolled."""
