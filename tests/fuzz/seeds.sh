#!/usr/bin/env bash
# Writes first inputs for each target into the folder $1. `cargo xtask fuzz` runs this in a scratch
# copy of the example.
# shellcheck disable=SC2016 # Many seeds hold a dollar sign.
set -euo pipefail
corpus=$1

# Standard input, as one input of the target $1.
seed() {
    mkdir -p "$corpus/$1"
    cat >../seed
    mv ../seed "$corpus/$1/seed-$(git hash-object ../seed)"
}

# Each file, as one input of the target $1.
each() {
    for file in "${@:2}"; do seed "$1" <"$file"; done
}

# All the files, as one input of the target $1. NAME=FILE gives a file another name.
together() {
    for file in "${@:2}"; do
        printf '\n==> %s\n' "${file%%=*}"
        cat "${file#*=}"
    done | seed "$1"
}

# Each argument, with printf's escapes, as one input of the target $1.
texts() {
    for text in "${@:2}"; do printf '%b' "$text" | seed "$1"; done
}

git add --all
git commit --quiet --message Example
testsieve build --product valve --output ../valve.xml -- make PRODUCT=valve
testsieve coverage run --product valve --output-dir ../traced -- --suite boot
robot --output ../output.xml --xunit ../junit.xml --variable FIRMWARE:out/valve/fw.elf \
    --variable PRODUCT:valve --nostatusrc tests/smoke

each c_text src/core/{identity,stamp,crc}.c include/board.h
each config testsieve.toml
each scripts Makefile rigs/provision.sh
each packed .git/testsieve/coverage/*/*
each journal ../traced/attempts/coverage/*/journal.json
for suite in tests/*/*.robot; do
    together suites "$suite" tests/resources/device.resource tests/libraries/Device.py
done
together init Makefile products/valve.mk tests/smoke/boot.robot
together metafile meta/versions.txt
together history junit.xml=../junit.xml
together history output.xml=../output.xml
# A short one, with the first two elements of each kind.
awk '!/\/>$/ || ++count[$1] <= 2' ../valve.xml | sed -E 's/(refers|files|parts)="[^"]*"/\1="0"/g' |
    sed '/<part .*[^/]>$/,/<\/part>/d; /<suite /,/<\/suite>/{/<test /!{/suite/!d}}' | seed coverage_xml

mkdir ../small
cd ../small
cat >a.c <<'C'
#include "a b.h"
const char build_stamp[8] = __DATE__; static int count = 2; int zeroed[3]; const char *volatile text;
__attribute__((noinline)) int step(int x) { text = "step"; return count += x + zeroed[x]; }
__attribute__((constructor)) static void early(void) { text = "early"; }
int main(void) { return step(1) - 3; }
C
touch 'a b.h'
for compiler in 'gcc -fPIC' 'arm-none-eabi-gcc -mcpu=cortex-m3 -funwind-tables' aarch64-linux-gnu-gcc \
    'avr-gcc -mmcu=atmega328p -mrelax'; do
    read -ra compile <<<"$compiler"
    "${compile[@]}" -O1 -ffunction-sections -MD -MP -c a.c
    "${compile[@]}" -nostdlib -static -Wl,-n,-q,-z,max-page-size=16,-emain,--unresolved-symbols=ignore-all a.o -o fw.elf
    each image a.o fw.elf
    each depfile a.d
    together image_parts fw.elf a.o
    nm fw.elf | sed -n 's/ T .*//p' > addresses
    printf 'ReTrace\4\4\0\0\20\0\0\0' > binary
    printf -- '------\nIN: main\n0x1000:  48 89  mov\n\n' > blocks
    for trace in addresses binary blocks; do together traces fw.elf "$trace"; done
    together encodings fw.elf other=fw.elf
    for format in ihex srec binary; do
        "${compile[0]/%gcc/objcopy}" -O "$format" --only-section=.text fw.elf other
        together encodings fw.elf other
        together outputs fw.elf other
    done
    tar -cf other fw.elf && together outputs fw.elf other
    gzip <fw.elf >other && together outputs fw.elf other
    python3 -m zipfile --create other fw.elf && together outputs fw.elf other
done
gcc -shared -fPIC -nostdlib -Wl,-rpath,lib,-z,noseparate-code,-z,norelro,--dependency-file=link.d a.c -o a.so
cp a.o a_name_too_long_for_the_header.o
ar qcs full.a a_name*.o
ar qcsT thin.a a_name*.o
each image a.so full.a thin.a
echo 'fn main() {}' >a.rs
rustc --emit=dep-info=rust.d a.rs
printf 'rule cc\n command = gcc -MD -c a.c\n depfile = a.d\n deps = gcc\nbuild a.o: cc a.c\n' >build.ninja
ninja
ninja -t deps | seed depfile
each depfile link.d rust.d .ninja_deps

gcc --coverage -c a.c
gcc --coverage a.o -o counted
./counted
each gcov a.gcda a.gcno
gcov --json-format a.c
lcov --quiet --capture --directory . --test-name first --output-file a.info
gcovr --cobertura cobertura.xml --json gcovr.json
clang -fprofile-instr-generate -fcoverage-mapping a.c -o counted
./counted
llvm-profdata merge default.profraw -o a.profdata
llvm-cov export counted -instr-profile a.profdata | seed reports
gzip --decompress --stdout a.gcov.json.gz | seed reports
each reports a.info a.gcov.json.gz cobertura.xml gcovr.json

cat >steps.robot <<'ROBOT'
*** Settings ***
Library           pkg.lib    mode=${MODE}    AS    Lib
Resource          ${CURDIR}/../r/${PRODUCT}.resource
Variables         values.py
Metadata          testsieve-selection    1
Test Tags         a    testsieve:atomic
Suite Teardown    Run Keywords    Log    é    AND    Fail
*** Variables ***
@{FILES}          r/a.bin    %{HOME=r}/b.bin
*** Test Cases ***
| Piped | [Tags] | -a* | b
|       | Given step "${FILES}[0]" passes
Loops
    [Setup]    Import Library    lib.py
    FOR    ${x}    IN    1    2
        IF    ${x} == 2    Skip    ELSE    Log    ${{pkg.lib.f('r/')}}
    END
    TRY
        Run Keyword If    $x    Fail
        ...    <why>
    EXCEPT
        VAR    ${y}    1    scope=SUITE
    END
*** Keywords ***
Step "${name:\S+}" passes
    [Arguments]    ${more}=1
    RETURN    ${name}
ROBOT
cat >lib.py <<'PYTHON'
from . import (a, b as c)
import importlib, os.path as p
@keyword("Named ${x}")
def f(d):
    """Text."""
    importlib.import_module(f"pkg.{d}")
    return open(p.join(p.dirname(__file__), "r", "%s.bin" % d) + r'\n'), Path(d) / 'r' / "a.bin"
PYTHON
together suites tests/a.robot=steps.robot tests/__init__.robot='a b.h' tests/pkg/lib.py=lib.py \
    tests/values.py=lib.py r/p.resource='a b.h' r/a.bin='a b.h'
robot --output run.xml --nostatusrc steps.robot
robot --output dry.xml --nostatusrc --dryrun steps.robot
robot --output legacy.xml --nostatusrc --legacyoutput steps.robot
each output_xml run.xml dry.xml legacy.xml ../output.xml
each salvage run.xml legacy.xml

# What no tool here writes.
texts depfile "Dependencies for Project 'a'\r\nF (a.c)(0x1)(-c -o a.o)\r\nI (a.h)(0x1)\r\n" \
    '<project><configuration><outputs><file>a.o</file></outputs><file><name>a.c</name><outputs><tool><file>0</file></tool></outputs></file></configuration></project>' \
    'a.o: a.c \\\n b\\ c.h \\\n C:\\d$$.h\n' \
    'savedcmd_a.o := gcc\n\nsource_a.o := a.c\n\ndeps_a.o := \\\n  a.h \\\n    $(wildcard include/config/A) \\\n\n' \
    '{"Version": "1.2", "Data": {"Source": "a.c", "Includes": ["c:\\\\a.h"]}}' \
    'a.c\nNote: including file:  C:\\a.h\n' 'C:\\a.c\nC:\\a b.h\n'
texts metafile '\n==> m.json\n{"boards": {"gateway": {"v": 1.10}, "sensor": [2, null, "é"]}}' \
    '\n==> m.toml\n[[boards.board]]\nname = "sensor"\nat = 2027-01-01\nv = { a = [1.5] }\n' \
    '\n==> m.yaml\nbase: &base {v: 1}\nboards:\n  gateway: {<<: *base}\n  sensor:\n    - !!str 1\n    - |\n      text\n' \
    '\n==> m.xml\n<boards xmlns:x="y"><board name="sensor" x:v="1">&amp;<![CDATA[a]]><!-- b --><v/></board></boards>'
texts init '\n==> platformio.ini\n[env:a]\n[env:b]\n' \
    '\n==> Makefile\nBOARD ?= a\nifeq ($(BOARD),b)\nendif\nO = out/${BOARD}\n$(O)/fw.elf:\n' \
    '\n==> CMakeLists.txt\n${BOARD}\n==> CMakePresets.json\n{"configurePresets": [{"name": "a", "inherits": ["b"]}, {"name": "b", "hidden": true, "binaryDir": "${sourceDir}/o"}], "buildPresets": []}'
texts history \
    '\n==> results.csv\nbuild,time,product,test,outcome,duration_s\n1,2027-01-31T10:00:00Z,p,A.b,pass,1.5\n2,13/02/2027 9:30 pm +01:00,q,"A,c",fail,0:01:02\n==> changes.csv\nbuild,path,product\n1,a.c,\n2,b.c,q\n' \
    '\n==> results.csv\nTitle\nTest;Status;Duration;Date\na;OK;1.234,5;Mon 3rd March 2027\nb;Not run;2,5 s;46000,5\n' \
    '\n==> results.csv\ndate,a,b\n20270102,s,f\n20270101,n,-1\n==> changes.csv\ndate,m,n\n20270102,c,v1\n20270101,nc,v2\n' \
    '\n==> results.csv\n# Seconds\n1,5\n2\n'
texts config 'ignore = ["{a,b}/**/[!x]*.md"]\nmax-age = "1w 2d"\nstrategy = "s"\n[products.a]\ninputs = ["a/{b,c}"]\n[test-sets.s]\npaths = ["tests/s"]\n[strategies.s]\n[run]\n[rigs.r]\nproducts = ["a"]\n[[test-code]]\npath = "^c/(?<m>[^/]+)/"\nneeds = "src/{m}/**"\n[[metafiles]]\npath = "m.xml"\nkey = "a.b[name={product}]"\n'
texts options '1w 2d 3h' '2027-01-01..2027-01-14' '12.5%' 'r*AND[!a-c]?NOTxORy&z\nradio\nslow' \
    '-v A:"b c" --outputd=x -T -A a\n# Comment\n--include  a\n--name=b\ntests'
texts scripts 'v1 Jan  2 2027 18:51:47, 2027-01-01T10:00:00Z, Sat Jan  2 18:51:47 UTC 2027, 1798761700' \
    'postgres://a:b%40c@[::1]:5432,d/e?sslmode=require&password=f' 'https://a:b@c/d?token=e&f=g#sig=h'
texts connections '+$#00$T05#b9$0102#c3$OK#9a$0*~0*<#6e' '# Comment\n[a]\nhost=b\nport=1\n[c]\nservice=a\n' \
    'h:*:d\\:e:u:secret\n*:*:*:*:other\n'
