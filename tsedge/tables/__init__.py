"""From text and JSON to rows, and what each column is. Files and live sources share it. Needs only numpy."""
