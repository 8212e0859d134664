"""From files to windows, in the stages that `stages.py` calls. Needs only numpy."""
