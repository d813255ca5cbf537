"""Header fields as the EMBER2024 format names and orders them, each with pefile's name for it."""

COFF = {
    "timestamp": "TimeDateStamp",
    "number_of_sections": "NumberOfSections",
    "number_of_symbols": "NumberOfSymbols",
    "sizeof_optional_header": "SizeOfOptionalHeader",
    "pointer_to_symbol_table": "PointerToSymbolTable",
}
OPTIONAL = {
    **{
        f"{rank}_{part}_version": f"{rank}_{part}_version".title().replace("_", "")
        for part in ("image", "linker", "operating_system", "subsystem")
        for rank in ("major", "minor")
    },
    "sizeof_code": "SizeOfCode",
    "sizeof_headers": "SizeOfHeaders",
    "sizeof_image": "SizeOfImage",
    "sizeof_initialized_data": "SizeOfInitializedData",
    "sizeof_uninitialized_data": "SizeOfUninitializedData",
    "sizeof_stack_reserve": "SizeOfStackReserve",
    "sizeof_stack_commit": "SizeOfStackCommit",
    "sizeof_heap_reserve": "SizeOfHeapReserve",
    "sizeof_heap_commit": "SizeOfHeapCommit",
    "address_of_entrypoint": "AddressOfEntryPoint",
    "base_of_code": "BaseOfCode",
    "image_base": "ImageBase",
    "section_alignment": "SectionAlignment",
    "checksum": "CheckSum",
    "number_of_rvas_and_sizes": "NumberOfRvaAndSizes",
}


def _names(text: str, prefix: str = "") -> tuple[str, ...]:
    return tuple(prefix + name for name in text.split())


DOS = _names("magic cblp cp crlc cparhdr minalloc maxalloc ss sp csum ip cs lfarlc ovno oemid oeminfo lfanew", "e_")
MACHINES = _names(
    """UNKNOWN I386 R3000 R4000 R10000 WCEMIPSV2 ALPHA SH3 SH3DSP SH3E SH4 SH5 ARM THUMB ARMNT AM33 POWERPC POWERPCFP
    IA64 MIPS16 ALPHA64 AXP64 MIPSFPU MIPSFPU16 TRICORE CEF EBC RISCV32 RISCV64 RISCV128 LOONGARCH32 LOONGARCH64 AMD64
    M32R ARM64 CEE""",
    "IMAGE_FILE_MACHINE_",
)
SUBSYSTEMS = _names(
    """UNKNOWN NATIVE WINDOWS_GUI WINDOWS_CUI OS2_CUI POSIX_CUI NATIVE_WINDOWS WINDOWS_CE_GUI EFI_APPLICATION
    EFI_BOOT_SERVICE_DRIVER EFI_RUNTIME_DRIVER EFI_ROM XBOX WINDOWS_BOOT_APPLICATION""",
    "IMAGE_SUBSYSTEM_",
)
FILE_FLAGS = _names(
    """RELOCS_STRIPPED EXECUTABLE_IMAGE LINE_NUMS_STRIPPED LOCAL_SYMS_STRIPPED AGGRESIVE_WS_TRIM LARGE_ADDRESS_AWARE
    16BIT_MACHINE BYTES_REVERSED_LO 32BIT_MACHINE DEBUG_STRIPPED REMOVABLE_RUN_FROM_SWAP NET_RUN_FROM_SWAP SYSTEM DLL
    UP_SYSTEM_ONLY BYTES_REVERSED_HI"""
)
DLL_FLAGS = _names(
    """HIGH_ENTROPY_VA DYNAMIC_BASE FORCE_INTEGRITY NX_COMPAT NO_ISOLATION NO_SEH NO_BIND APPCONTAINER WDM_DRIVER
    GUARD_CF TERMINAL_SERVER_AWARE"""
)
DIRECTORIES = _names(
    """EXPORT IMPORT RESOURCE EXCEPTION SECURITY BASERELOC DEBUG COPYRIGHT GLOBALPTR TLS LOAD_CONFIG BOUND_IMPORT IAT
    DELAY_IMPORT COM_DESCRIPTOR RESERVED"""
)
