"""How tests/xtensor_suite cuts up a file and shares out its errors, without xtensor."""

from pathlib import Path

import pytest
from xtensor_suite.building import blame
from xtensor_suite.sources import Source

SAMPLE = """namespace xt
{
    template <class T>
    void helper(T) { T::broken("}"); }

    TEST(group, first)
    {
#if 1
        helper(1);
#endif
    }

    TEST_SUITE("more")
    {
        TEST_CASE("second")
        {
            EXPECT_TRUE(f(a == b) != c);
            EXPECT_TRUE(a == b && c);
        }
    }
}
"""


@pytest.fixture
def source(tmp_path: Path) -> Source:
    path = tmp_path / "test_sample.cpp"
    path.write_text(SAMPLE)
    return Source(path)


def test_pieces_are_the_declarations(source: Source) -> None:
    assert [(piece.name, piece.lines) for piece in source.pieces] == [
        (None, range(3, 5)),
        ("group.first", range(6, 12)),
        ("second", range(15, 20)),
    ]


def test_only_the_namespace_and_whole_comparisons_are_rewritten(source: Source) -> None:
    pairs = zip(SAMPLE.splitlines(), source.text.splitlines(), strict=True)
    assert [new.strip() for old, new in pairs if old != new] == [
        "namespace ndcuda::port::inline tests",
        "EXPECT_TRUE(suite::whole(f(a == b) ) != suite::whole( c));",
    ]


def test_dropping_a_case_keeps_lines_and_directives(source: Source) -> None:
    lines = source.without([source.cases[0]]).splitlines()
    assert [line.strip() for line in lines[5:11]] == ["", "", "#if 1", "", "#endif", ""]
    assert lines[14].strip() == 'TEST_CASE("second")'


def test_an_error_in_a_template_goes_to_the_case_that_uses_it(source: Source) -> None:
    log = """out/test_sample.cpp: In instantiation of 'void helper(T) [with T = int]':
out/test_sample.cpp:9:15:   required from here
out/test_sample.cpp:4:31: error: no member
out/test_sample.cpp: At global scope:
out/test_sample.cpp:3:5: error: no type
"""
    assert [(piece.name, error) for piece, error in blame(log, [source])] == [
        ("group.first", "test_sample.cpp:4: no member"),
        (None, "test_sample.cpp:3: no type"),
    ]
