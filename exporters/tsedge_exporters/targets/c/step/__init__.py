"""One step of a stream as C: the stages, the rings and the call of the tail."""
