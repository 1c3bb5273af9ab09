"""Which of several like definitions a child gets, when there is room for only a few."""

import pytest

from lineal_server.inheritance.fragment import Fragment
from lineal_server.inheritance.ranking.symbols import symbols_of
from lineal_server.inheritance.ranking.uses import uses_of


def rivals(template, suffix, count=40):
    return {f"lib/part{n}{suffix}": template.replace("#", str(n)) for n in range(count)}


def test_super_means_the_base_class_however_many_namesakes_there_are(inherit):
    files = rivals("class Part#:\n    def __init__(self, size#): ...\n", ".py", 320) | {
        "lib/root.py": "class Root:\n    def __init__(self, name, *, owner): ...\n",
        "lib/base.py": "from lib.root import Root\nclass Base(Root): ...\n",
        "app.py": "from lib.base import Base\nclass App(Base):\n"
        "    def __init__(self):\n        super().__init__('app', owner=None)\n",
    }
    text = inherit(files, 100, resource_scopes=["app.py"]).text
    assert "def __init__(self, name, *, owner):" in text


LIBRARIES = {
    ".py": "def part#(size): ...\n",
    ".go": "func Part#(size int) {}\n",
    ".rs": "pub fn part#(size: u8) {}\n",
    ".js": "export function part#(size) {}\n",
}


@pytest.mark.parametrize(
    ("suffix", "user"),
    [
        (".py", "from shop.prices import \\\n    part77\npart77(1)"),
        (".py", "from shop.prices import (  # noqa (old)\n    part77,\n)\npart77(1)"),
        (".py", "import shop.prices as pr\npr.part77(1)"),
        (".py", "from shop import prices as pr\npr.part77(1)"),
        (".go", 'package a\nimport pr "x.com/m/shop"\nfunc f() { pr.Part77(1) }'),
        (".rs", "use crate::shop::prices::part77;\nfn f() { part77(1); }"),
        (".js", "import * as P from './shop/prices';\nP.part77(1);"),
        (".js", "const P = require('./shop/prices');\nP.part77(1);"),
        (".js", "const { part77 } = require('./shop/prices');\npart77(1);"),
    ],
)
def test_each_way_to_import_makes_a_sure_use(suffix, user):
    library = "".join(rivals(LIBRARIES[suffix], "", 80).values())
    files = [Fragment(f"shop/prices{suffix}", library), Fragment(f"app{suffix}", f"{user}\n")]
    symbols = symbols_of(files)
    uses = {symbols.entry(ref).name.lower(): each for ref, each in uses_of(symbols, 1).items()}
    assert uses == {"part77": 1}


def test_ruby_finds_readers_and_methods_that_end_in_a_mark(inherit):
    others = "".join(rivals("  def part#(a)\n  end\n", "", 80).values())
    files = {
        "user.rb": f"class User\n{others}  attr_reader :name, :email\n  def save!\n  end\nend\n",
        "app.rb": "def run(user)\n  user.save!\n  user.email\nend\n",
    }
    text = inherit(files, 80, resource_scopes=["app.rb"]).text
    assert "def save!" in text and "attr_reader :name, :email" in text


def test_a_value_is_taken_for_the_type_that_it_is_called_like(inherit):
    files = rivals("class Part#:\n    def start(self, size#): ...\n", ".py") | {
        "lib/zz.py": "class DieselEngine:\n    def start(self, choke): ...\n",
        "app.py": "def drive(car):\n    car.engine.start(True)\n",
    }
    assert "def start(self, choke):" in inherit(files, 70, resource_scopes=["app.py"]).text


def test_a_go_file_gets_the_methods_that_its_package_adds_to_its_own_type(inherit):
    files = rivals(
        "package lib\ntype Part# struct{}\nfunc (q *Part#) flush(n# int) {}\n", ".go"
    ) | {
        "lib/zz.go": "package lib\nfunc (x *printer) flush(force bool) {}\n",
        "lib/main.go": "package lib\ntype printer struct{}\nfunc (x *printer) end() { x.flush(true) }\n",
    }
    assert "flush(force bool)" in inherit(files, 70, resource_scopes=["lib/main.go"]).text


def test_a_property_is_shown_by_its_getter(inherit):
    pair = "    @property\n    def p#(self) -> int: ...\n    @p#.setter\n    def p#(self, n): ...\n"
    files = {
        "reply.py": "class Reply:\n" + "".join(rivals(pair, "", 8).values()),
        "app.py": "from reply import Reply\n" + "".join(f"Reply().p{n}\n" for n in range(8)),
    }
    text = inherit(files, 120, resource_scopes=["app.py"]).text
    assert text.count("@property def") >= 6 and "setter" not in text


@pytest.mark.parametrize(
    ("suffix", "private", "public"),
    [
        (
            ".go",
            "func expirePool#() {}\n",
            "func Expire(pool Pool, before time.Time, most int) {}\n",
        ),
        (
            ".rs",
            "fn expire_pool#() {}\n",
            "pub fn Expire(pool: &mut Pool, before: Instant, most: usize) {}\n",
        ),
    ],
)
def test_what_the_child_may_call_comes_before_what_is_private(inherit, suffix, private, public):
    files = {
        f"lib/pool{suffix}": "".join(rivals(private, "").values()) + public,
        f"app/main{suffix}": "// To do.",
    }
    assert "Expire(" in inherit(files, 80, goal="Expire the pool", resource_scopes=["app"]).text


def test_a_rust_impl_line_comes_only_with_a_member(inherit):
    impls = "".join(f"impl Marker{n} for Pool {{}}\n" for n in range(30))
    files = {
        "pool.rs": f"pub struct Pool;\n{impls}impl Pool {{\n    pub fn checkout(&self) {{}}\n}}\n",
        "main.rs": "use crate::pool::Pool;\nfn main() { Pool::new(); }\n",
    }
    text = inherit(files, 50, resource_scopes=["main.rs"]).text
    assert "impl Pool\n  pub fn checkout(&self)" in text and "Marker" not in text


def test_a_constructor_is_wanted_where_it_is_called_and_not_where_its_type_is_named(inherit):
    kind = "class K# {\n  K#(int size, String name) {}\n  static void use#(int times) {}\n}\n"
    calls = "".join(f"K{n}.use{n}(1);" for n in range(8))
    files = rivals(kind, ".java", 9) | {
        "App.java": f"class App {{\n  void run() {{ {calls} new K8(1, null); }}\n}}\n"
    }
    text = inherit(files, 215, resource_scopes=["App.java"]).text
    assert text.count("static void use") == 8 and "K8(int size, String name)" in text


def test_a_stop_word_in_the_goal_names_no_definition(inherit):
    files = rivals("def other#(): ...\n", ".py") | {
        "lib/zz.py": "def a(): ...\n",
        "lib/coupons.py": "def coupon(): ...\n",
    }
    assert "def a()" not in inherit(files, 60, goal="Add a coupon").text
