"""Escaping of untrusted text, such as file names, for terminals, plots and exports."""


def escape_text(text: object) -> str:
    """Replace control characters and undecodable file-name bytes by backslash escapes."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in str(text)
    )
