"""trim_firmware.py INPUT OUTPUT: copies a build of edk2 without the drivers that few tests need.

Most of an emulated boot goes into decompressing and starting them. The structures are those of the
UEFI Platform Initialization Specification, volume 3.
"""

import lzma
import re
import struct
import sys
import uuid
from pathlib import Path

UNUSED_MODULES = re.compile(
    r"(Dpc|Snp|Vlan\w+|Mnp|Arp|Dhcp.|Ip.|Udp.|Mtftp.|Tcp|UefiPxeBc|Tls\w*|Dns|Http\w*|IScsi|Ebc|Udf"
    r"|Virtio(Net|Fs|Scsi)|SecureBootConfig|RamDisk|DriverHealthManager|Logo|Tcg\w*|Platform)Dxe"
    r"|Shell|\w+Dynamic\w*Command|SetupBrowser|DisplayEngine|Scsi\w+"
)
LZMA_GUID = uuid.UUID("ee4e5898-3914-4259-9d6e-dc7bd79403cf").bytes_le
FILE_HEADER_SIZE, GUIDED_HEADER_SIZE, BLOCK_SIZE = 24, 24, 0x10000
FILE_DRIVER, FILE_APPLICATION = 0x07, 0x09
SECTION_NAME, SECTION_VOLUME = 0x15, 0x17


def split_items(data, size_offset, alignment):
    """Yields the files or sections of `data`, each of which has a 24-bit size."""
    offset = 0
    while offset + size_offset + 4 <= len(data):
        size = int.from_bytes(data[offset + size_offset:][:3], "little")
        if size == 0xFFFFFF:
            return
        yield data[offset:offset + size]
        offset += size + -size % alignment


def join_items(items, alignment, filler):
    return b"".join(item + filler * (-len(item) % alignment) for item in items)


def is_unused(file):
    if file[18] not in (FILE_DRIVER, FILE_APPLICATION):
        return False
    sections = split_items(file[FILE_HEADER_SIZE:], 0, 4)
    names = [item[4:-2].decode("utf-16le") for item in sections if item[3] == SECTION_NAME]
    return any(map(UNUSED_MODULES.fullmatch, names))


def trim_volume_section(section):
    volume = section[4:]
    (header_size,) = struct.unpack_from("<H", volume, 48)
    files = list(split_items(volume[header_size:], 20, 8))
    if not any(map(is_unused, files)):
        return section
    header = bytearray(volume[:header_size])
    body = join_items([file for file in files if not is_unused(file)], 8, b"\xff")
    body += b"\xff" * (-(header_size + len(body)) % BLOCK_SIZE)
    size = header_size + len(body)
    struct.pack_into("<Q", header, 32, size)
    struct.pack_into("<II", header, 56, size // BLOCK_SIZE, BLOCK_SIZE)
    struct.pack_into("<H", header, 50, 0)
    checksum = -sum(struct.unpack(f"<{header_size // 2}H", header)) & 0xFFFF
    struct.pack_into("<H", header, 50, checksum)
    return struct.pack("<I", SECTION_VOLUME << 24 | size + 4) + header + body


def trim_firmware(image):
    """The shorter stream replaces the start of the original, so no enclosing size changes."""
    start = image.index(LZMA_GUID + struct.pack("<H", GUIDED_HEADER_SIZE)) - 4
    size = int.from_bytes(image[start:start + 3], "little")
    content = lzma.decompress(image[start + GUIDED_HEADER_SIZE:start + size], lzma.FORMAT_ALONE)
    sections = [
        trim_volume_section(item) if item[3] == SECTION_VOLUME else item
        for item in split_items(content, 0, 4)
    ]
    content = join_items(sections, 4, b"\0")
    stream = bytearray(lzma.compress(content, lzma.FORMAT_ALONE))
    struct.pack_into("<Q", stream, 5, len(content))
    offset = start + GUIDED_HEADER_SIZE
    return image[:offset] + stream + image[offset + len(stream):]


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(trim_firmware(Path(sys.argv[1]).read_bytes()))
