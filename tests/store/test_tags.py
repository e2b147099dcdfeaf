from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.tags import Tagged

PEOPLE = DatasetId(System.TABLE, ("crm", "people"))
EMAIL, NAME = Tagged(PEOPLE, "email", "Email"), Tagged(PEOPLE, "name", "PII")
WHOLE = Tagged(PEOPLE, "", "Gold")


def test_a_tag_includes_its_subtypes_at_any_depth():
    tags = Store(None).tags
    tags.define("prod", {"PII": [], "Contact": ["PII"], "Email": ["Contact"], "Unused": []})
    tags.put("prod", {"1": [EMAIL], "2": [NAME], "3": [WHOLE]})
    assert tags.bearers("pii") == [EMAIL, NAME]
    assert tags.bearers("Contact") == [EMAIL]
    assert tags.bearers("Gold") == [WHOLE]
    assert tags.bearers("Unused") == []
    assert tags.names() == ["Contact", "Email", "Gold", "PII", "Unused"]


def test_an_import_replaces_only_its_own_tags():
    tags = Store(None).tags
    tags.put("prod", {"1": [EMAIL], "2": [NAME]})
    tags.put("test", {"2": [NAME]})
    tags.put("prod", {"1": [], "2": []})
    assert (tags.bearers("Email"), tags.bearers("PII")) == ([], [NAME])
