"""Per-language rules and lexicons.

To add a language, define a `base.Language` in a new subpackage and register it in
`tooltune.data_gen.generate.LANGUAGES`.
"""
