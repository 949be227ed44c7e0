"""Which changes to the C header count as breaks."""

from pathlib import Path

import pytest
from compare_headers import breaks

HEADER = (Path(__file__).parent.parent / "c/include/openacre.h").read_text()


def changed(old, new):
    assert old in HEADER
    return breaks(HEADER, HEADER.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("} OpenacreClientSettings;", "double later;\n} OpenacreClientSettings;"),
        ("OPENACRE_STATUS_PANIC = 6,", "OPENACRE_STATUS_PANIC = 6, OPENACRE_STATUS_LATER = 7,"),
        ("const char *openacre_version(void);", "const char *openacre_version(void); void openacre_later(void);"),
        ("double timeout);", "double seconds);"),
    ],
)
def test_additions_and_new_names_for_arguments_break_nothing(old, new):
    assert changed(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("const char *openacre_version(void);", "", "openacre_version"),
        ("const char *openacre_version(void);", "char openacre_version(void);", "openacre_version"),
        ("double timeout);", "float timeout);", "openacre_client_wait"),
        ("OPENACRE_STATUS_PANIC = 6", "OPENACRE_STATUS_PANIC = 7", "OPENACRE_STATUS_PANIC"),
        ("} OpenacreHash;", "uint8_t later;\n} OpenacreHash;", "OpenacreHash"),
        ("const char *edit_token;", "int earlier; const char *edit_token;", "OpenacreClientSettings"),
        ("#define OPENACRE_STRUCT(", "#define OPENACRE_NEW(", "macro OPENACRE_STRUCT"),
    ],
)
def test_what_is_removed_retyped_or_moved_is_named(old, new, name):
    (found,) = changed(old, new)
    assert found.startswith(name)
