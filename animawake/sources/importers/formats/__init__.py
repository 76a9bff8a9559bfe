"""One module for each family of formats. A parser turns one record or document into drafts.

To add a JSON format, write a `RecordParser` that validates its record with an `ExternalRecord` model, and list it in
`registry.RECORD_FORMATS`. A transcript's parser passes each message through `turns.clean_message`.
"""
