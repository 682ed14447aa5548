_LAB_COMPLETE=fish_source lab | source
