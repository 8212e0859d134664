"""From text and JSON to rows, and what each column is. Files and live sources share it. Needs only numpy.

    lines ─messages→ entries ─detection→ a layout ─parser→ rows

`text_file` drives these steps for a file, and `live_table` for a stream. `roles` says what each column is, for
`typed_columns` too. `reference_parser` defines the rows, and the other parsers are its fast paths.
"""
