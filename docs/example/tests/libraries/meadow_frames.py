"""The radio's frame format, which a team would share with its servers as a package."""

POLYNOMIAL = 0x1021


def checksum(payload: str) -> int:
    crc = 0xFFFF
    for byte in payload.encode():
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1) ^ POLYNOMIAL if crc & 0x8000 else crc << 1
    return crc & 0xFFFF


def encode(address: int, payload: str) -> str:
    return f"{address:02X}:{payload}:{checksum(payload):04X}"
