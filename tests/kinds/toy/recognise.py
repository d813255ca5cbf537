def recognise(source, forced):
    return "parcel" if source.head.startswith(b"PARCEL\n") else None


def group(source, format):
    return None
