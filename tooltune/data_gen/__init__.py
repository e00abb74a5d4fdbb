"""Synthetic data generation: tool schemas to a phrasebook, and the phrasebook to conversations.

Start at `generate`. `phrasebook` and `templates` define the file format and its template language,
the `*_sampler` modules sample calls, arguments, results and toolsets, `scenarios` assembles them
into conversations, and `languages` holds the English and Korean rules. `examples`, `importers` and
`teacher` add templates and rows from the user's data or from a teacher model.
"""
