*** Settings ***
Resource            ../resources/update.resource
Test Setup          Boot Device
Test Teardown       Power Off


*** Test Cases ***
Reports Progress
    Begin Download
    Answer Should Be    chunk 1234    4 of ${IMAGE_BYTES}

Can Start Over
    Download Image
    Answer Should Be    begin ${SLOT_BYTES}    0 of ${SLOT_BYTES}

Refuses An Image That Is Too Large
    Error Should Be    begin ${{${SLOT_BYTES} + 1}}    does not fit

Refuses Surplus Data
    Download Image
    Error Should Be    chunk 0    too much data
