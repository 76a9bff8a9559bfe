"""Stores the inputs of single dream steps, runs them, and lists what they stored or proposed."""

BACKUP_INSIGHTS = [
    ("The migration dropped a column and we had no copy.", "Take a backup before a database migration."),
    ("A schema change locked us out, and the backup saved us.", "Always back up the database before migrating it."),
]


def store_insights(entity, insights, **fields):
    return [entity.remember(text, "insight", lesson=lesson, **fields) for text, lesson in insights]


def run_step(entity, step_name, **options):
    """Run a dream with only `step_name`, and return that step's result."""
    [result] = entity.dream(only=[step_name], **options).steps
    return result


def list_texts(entity, kind="fact"):
    return sorted(memory.text for memory in entity.memories(kind))


def list_proposed(entity):
    """Return the kind and the new text of each waiting proposal."""
    return sorted((proposal.kind, proposal.changes[0].after) for proposal in entity.review.list())
