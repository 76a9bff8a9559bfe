"""Storing, correcting, forgetting and viewing one entity's memories, and who may do so."""
