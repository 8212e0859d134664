"""From files to labelled windows. Needs only numpy."""
