"""The streaming compiler: from a windowed graph to a plan of what each step computes. It knows no target.

analysis = analyse(graph)            # analysis.py, with rules/: the layers, whatever the hop
plan = make_plan(analysis, hop)      # planner.py: the rows and the state of one step, as plan.py describes them
"""
