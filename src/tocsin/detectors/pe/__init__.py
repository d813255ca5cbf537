"""Windows programs: the EMBER2024 verdict, family views and look-alikes."""
