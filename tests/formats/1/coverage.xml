<?xml version="1.0" encoding="UTF-8"?>
<coverage format="1" product="lamp" component="main" commit="448d7c1929d987f4b572183d72d8efbe4a48df8b" built-at="2027-01-02T10:05:45.96428Z" sight="watched">
  <fingerprint of="image" digest="8256a8acc9598255f6379193cf73cc26"/>
  <artifact path="fw.bin" sha256="b00c42fa08ce5da5db5ac68a2cbac9743a8bd1bf23088d500c46e1e37d619f0a" image="7a63ab5a1c609a328e32599a47be2eba"/>
  <file path="main.c" id="f7fb5910a6050ac2cd2cc4563a8651c523a2c526" seen="compiler"/>
  <file path="pins.h" id="50c97d10fee766e59b84bd3c682403c1c6d6676e" seen="compiler"/>
  <recipe name="program cc" id="6ed9cd818fda5b7a6c8d72e3fdadf285"/>
  <recipe name="program gcc" id="6ed9cd818fda5b7a6c8d72e3fdadf285"/>
  <recipe name="the build command" id="2a540dc3db8136730abe556c301ef469"/>
  <input name="${PRODUCT}" id="c330d10624444a8e7f350de82d55019e"/>
  <leftover name=".gitignore" id="0876cded22be6aa09bb0bad67f8cb9eef8c5c154" kind="unclaimed"/>
  <leftover name="notes.txt" id="587be6b4c3f93f93c489c0111bba5596147a26cb" kind="unclaimed"/>
  <history commit="448d7c1929d987f4b572183d72d8efbe4a48df8b"/>
  <tests root="tests" max-age-us="604800000000">
    <component name="main"/>
    <test-file name="tests/boot.robot" id="06f6724e0a151601b6b79d88e503c91d345c0508"/>
    <test-file name="tests/dimmer.robot" id="33bb2f455b285a742d1043d3c0af99f813623391"/>
    <test-part file="0" name="settings" id="49250bd9f84979487fc9189c9793c261"/>
    <test-part file="1" name="settings" id="819cb1dd301e48e2d5ddcbd9e8fb32c2"/>
    <set name="boot">
    </set>
    <set name="dimmer">
    </set>
    <suite source="tests/boot.robot" name="Tests.Boot" code="0ca0e6003426c8e797a742e1a371af8b" files="0" parts="0">
      <test name="Boots" code="8fa1810e74e0d4e1ece55cc7adce9ef1" parts="" sets="0"/>
    </suite>
    <suite source="tests/dimmer.robot" name="Tests.Dimmer" code="530a45262e1dabfd2478ae5a32a53786" files="1" parts="1">
      <test name="Dims" code="aceaa63ecefd4f6c74b1f4331ebdc61e" parts="" sets="1"/>
    </suite>
  </tests>
</coverage>
