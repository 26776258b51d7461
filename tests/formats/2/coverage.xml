<?xml version="1.0" encoding="UTF-8"?>
<coverage format="2" product="lamp" component="main" commit="b632e10a59c1c1fe34eb00bc6159608795755de9" built-at="2027-01-02T17:36:55.158089Z" sight="watched">
  <fingerprint of="image" digest="360612f2a3805a96f1a4315909fb16ab"/>
  <artifact path="fw.bin" sha256="f97f4b436480f8d5ed6f9bfaab73c88100eedc63fa7a5b567d13b25c79657e29" image="cc252224fed2b38b6143dff1d2413753"/>
  <file path="main.c" id="8ca2f4f70c48193d6a180661d7ffb1f92539f4d6" seen="compiler"/>
  <file path="pins.h" id="bcd7132062c760016997e544e7a97db135b3add0" seen="compiler"/>
  <recipe name="compiler GCC: (Debian 12.2.0-14+deb12u1) 12.2.0" id="af1349b9f5f9a1a6a0404dea36dcc949"/>
  <recipe name="outside file stdc-predef.h" id="65342f5e6e7f8e9623dc252dc5483273"/>
  <recipe name="program cc" id="6ed9cd818fda5b7a6c8d72e3fdadf285"/>
  <recipe name="program gcc" id="6ed9cd818fda5b7a6c8d72e3fdadf285"/>
  <recipe name="symbol main" id="643c7aede38d0f8f"/>
  <recipe name="the build command" id="bcdd23f280d0927fa280a894783d0aea"/>
  <input name="${PRODUCT}" id="c330d10624444a8e7f350de82d55019e"/>
  <leftover name=".gitignore" id="f95e12c604a59c8a63e1b30b66f122025d716dbf" kind="unclaimed"/>
  <history commit="b632e10a59c1c1fe34eb00bc6159608795755de9"/>
  <tests root="tests" max-age-us="604800000000" separate="0 1">
    <component name="main"/>
    <built pattern="fw.bin"/>
    <built pattern="fw.{bin,hex,ihex,srec,s19,uf2,elf}"/>
    <test-file name="tests/boot.robot" id="06f6724e0a151601b6b79d88e503c91d345c0508"/>
    <test-file name="tests/dimmer.robot" id="33bb2f455b285a742d1043d3c0af99f813623391"/>
    <test-part file="0" name="documentation or tags" id="af1349b9f5f9a1a6a0404dea36dcc949"/>
    <test-part file="0" name="settings" id="063183071fa715236de64dea3f334341"/>
    <test-part file="1" name="documentation or tags" id="af1349b9f5f9a1a6a0404dea36dcc949"/>
    <test-part file="1" name="settings" id="063183071fa715236de64dea3f334341"/>
    <set name="boot">
    </set>
    <set name="dimmer">
    </set>
    <suite source="tests/boot.robot" name="Tests.Boot" code="5f8b80f862fbd4ee5e5f2d3975cc0e3b" files="0">
      <test name="Boots" code="66d421ff72f0de036ce5ee89468a1354" sets="0"/>
    </suite>
    <suite source="tests/dimmer.robot" name="Tests.Dimmer" code="5bc9fa67fa7c75e06a0dbcccb7d13c18" files="1">
      <test name="Dims" code="1183f4418ed5b9c88596c28f4478eef6" sets="1"/>
    </suite>
  </tests>
</coverage>
