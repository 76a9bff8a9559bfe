"""The names of what the steps count. They are stored in each step's result, and shown after their number."""

from enum import StrEnum

type StepCounters = dict[str, int]


class StepCounter(StrEnum):
    # Any step that offers plans
    APPLIED = "applied"
    PROPOSED = "proposed"
    DEFERRED = "deferred"
    ROLLED_BACK = "rolled back"
    # Any step that calls the language model
    MODEL_CALLS = "model calls"
    MODEL_TOKENS = "model tokens"
    MODEL_SECONDS = "model seconds"
    WORDED_BY_MODEL = "worded by the model"
    # gather
    TRANSCRIPTS_READ = "transcripts read"
    TURNS_STORED = "turns stored"
    SECRETS_REDACTED = "secrets redacted"
    TRANSCRIPT_LINES_SKIPPED = "transcript lines skipped"
    NOTES_READ = "notes read"
    NOTES_UNREADABLE = "notes unreadable"
    NOTES_DIRECTORIES_UNAVAILABLE = "notes folders out of reach"
    SECTIONS_TAKEN = "sections taken"
    SECTIONS_SUPERSEDED = "sections superseded"
    # embeddings
    EMBEDDED = "embedded"
    # reconcile
    PAIRS_JUDGED = "pairs judged"
    JUDGED_BY_MODEL = "judged by the model"
    DUPLICATES_MERGED = "duplicates merged"
    CONFLICTS_MARKED = "conflicts marked"
    PROPOSALS_MADE = "proposals made"
    PROPOSALS_DEFERRED = "proposals left for tomorrow"
    CHANGES_ROLLED_BACK = "changes rolled back"
    # wisdom
    DISTILLED = "distilled"
    REWORDED = "reworded"
    RETIRED = "retired"
    STRENGTHENED = "strengthened"  # also in confidence
    DUPLICATE_WISDOMS_MERGED = "twins merged"
    INSIGHTS_GROUPED_BY_MODEL = "insights grouped by the model"
    # siblings
    VIEWS_UPDATED = "views updated"
    # tags
    MEMORIES_TAGGED = "memories tagged"
    NEW_TAGS = "new tags"
    # confidence
    USES_WEIGHED = "uses weighed"
    WEAKENED = "weakened"
    # sessions
    SESSIONS_CLOSED = "sessions closed"
    # fade
    TRACES_AGED = "traces aged"
    # feel
    NOW_DISTANT = "now distant"
    NOW_SETTLED = "now settled"
    NOW_RECENT = "now recent"
    # salience
    TRACES_SCORED = "traces scored"
    # extract
    MESSAGES_READ = "messages read"
    DRAFTS = "drafts"
    SESSIONS_STILL_DUE = "sessions still due"
    SESSIONS_CHANGED_WHILE_READ = "sessions that changed while being read"
    PLANS_HELD = "held for another night"
    # graph
    MEMORIES_LINKED = "memories linked to subjects"
    RELATIONS_FOUND = "relations found"
    # gaps
    GAPS_FILLED = "gaps filled"
    NOT_FOUND = "not found"
    LOOKUPS_FAILED = "look-ups failed"
    READS = "reads"
    BYTES_READ = "bytes read"
    SOURCES_UNAVAILABLE = "sources out of reach"
    # lifecycle
    OVERDUE_EVENTS = "planned events past their date"
    # connect
    CONNECTIONS_PROPOSED = "connections proposed"
    # tidy
    LINKS_BROKEN = "links broken"
    DOCUMENTS_ORPHANED = "documents orphaned"
    PAGES_DUPLICATED = "pages duplicated"
    RULES_BROKEN = "rules broken"
    PAGES_OVERGROWN = "pages overgrown"
    REPAIRS_PROPOSED = "repairs proposed"
    # curate
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    LEFT_FOR_ANOTHER_NIGHT = "left for another night"
    LEFT_FOR_PERSON = "left for a person"
    # startup
    TOKENS = "tokens"
    MEMORIES_SHOWN = "memories shown"
    LEFT_OUT = "left out"
    # verify
    CHANGES_VERIFIED = "changes verified"
    # housekeeping
    PROPOSALS_WAITING = "proposals waiting"
    CONFLICTS_OPEN = "conflicts open"
    DUPLICATES_OPEN = "duplicates open"
    KINDS_PAUSED = "kinds paused"
    WITHDRAWN = "withdrawn"
    PRUNED = "pruned"
    # reflection, report, journal and backup
    REFLECTIONS_WRITTEN = "reflections written"
    REPORT_WRITTEN = "report written"
    JOURNALS_WRITTEN = "journals written"
    BACKUP_MADE = "backup made"


class RefusalReason(StrEnum):
    """Why a language model's output was discarded. Each reason has a counter of its own."""

    UNKNOWN_ID = "unknown id"
    MISQUOTED = "misquoted"
    TOO_LONG = "too long"
    ONLY_ASKED = "only asked"  # the source is a question
    WRONG_SPEAKER = "wrong speaker"
    INVENTED = "invented"
    NEGATION = "negation"
    UNSUPPORTED = "unsupported"
    CORRECTED = "corrected"
    ALREADY_KNOWN = "already known"
    INCOMPLETE = "incomplete"
    DISSIMILAR = "unlike"

    @property
    def counter(self) -> str:
        return f"refused ({self})"
