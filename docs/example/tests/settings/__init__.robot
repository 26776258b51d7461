*** Settings ***
Documentation       Every test of this set starts from the factory settings.
Resource            ../resources/device.resource
Suite Teardown      Power Off
Test Setup          Boot Device
