# What Doxygen reads of a header.

# The comment that opens a header describes the file.
1,/^#/ s|^//( .*)?$|///\1|
1 i /// \\file

# Members that are public only for weft's sake are left out, as far as the next empty line or the end of the class.
/^ +\/\/\/ For weft's own use/,/^$|^\};/ {
  s|^ +/// For weft's own use.*|/// \\cond|
  s|^(\};)?$|/** \\endcond */ &|
}

# Comments are plain text, so Task<T> and <future> are not HTML. Code, indented or in backquotes, stays as it is.
/\/\/\/ {5}/ b
:escape
s#(///([^`]|`[^`]*`)*[^\\/`])<([A-Za-z])#\1\\<\3#
t escape
