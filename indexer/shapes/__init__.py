"""From pixels to a Shape: decoding, foreground, contours and features."""
