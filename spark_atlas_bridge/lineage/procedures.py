"""What is known of the procedures of Hudi, Paimon and Iceberg, to both readers."""

# How the names start of those that look at a table, tidy it, or move among its own versions. Any
# other may bring in rows, as copy_to_table, run_bootstrap, migrate_table and add_files do.
_MAINTENANCE = """
    ancestors_of archive cherrypick commits_compare compact compute copy_to_temp_view create_branch
    create_changelog_view create_metadata create_savepoint create_tag delete downgrade
    drop_partition expire export_instants fast_forward help hive_sync init_metadata mark_partition
    publish_changes purge_files refresh remove rename_tag repair replace_tag rescale reset_consumer
    rewrite_data rewrite_file rewrite_manifests rewrite_position rollback run_clean run_clustering
    run_compaction run_rollback run_ttl set_current_snapshot show stats truncate upgrade validate
"""
_MAINTAINS = tuple(_MAINTENANCE.split())


def is_maintenance(name: str) -> bool:
    """Whether the procedure of this lower-case name moves no data between datasets."""
    return name.startswith(_MAINTAINS)
