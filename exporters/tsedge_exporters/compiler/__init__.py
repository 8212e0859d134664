"""The streaming compiler: from a windowed graph to a plan of what each step computes."""
