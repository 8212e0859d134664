"""Operations and losses that several models or representations share."""
