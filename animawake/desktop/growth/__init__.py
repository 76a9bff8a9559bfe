"""The Growth tab: the latest journal, the dream history and the trends of an entity."""
