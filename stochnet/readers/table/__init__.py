"""The one reader of tables: long or wide, of objects or of bodies, whatever holds them.

A file becomes a `Table` (text_layout, header and text_cells, or containers). Its columns get roles (names, dialects,
headerless, columns and wide). Those give `Rows`, which get frames (clock) and become clips (clips and rows).
"""
