#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The allow file as people type and save it. The module reads it with the same code.

. "$(dirname "$0")/../../lib/tap.sh"

# reads NAME TEXT: the text, with printf's escapes, means these two patterns.
reads()
{
	printf %b "$2" >allow
	run ktau allow check allow
	is "$1" "$status $out" $'0 vfs_write\next4:*'
}

# refuses TEXT LINE REASON
refuses()
{
	printf %b "$1" >allow
	run ktau allow check allow
	like "line $2 of $1" "$status $out$err" "^1 ktau: allow: line $2: .*$3"
}

reads "one pattern a line" 'vfs_write\next4:*\n'
reads "no final newline" 'vfs_write\next4:*'
reads "a byte order mark and CRLF" '\xef\xbb\xbfvfs_write\r\n\r\next4:*\r\n'
reads "two such files joined" '\xef\xbb\xbfvfs_write\n\xef\xbb\xbf# more\next4:*\n'
reads "CR alone" '# disk\rvfs_write\rext4:*\r'
reads "commas and blanks" ' vfs_write ,\text4:*,,\n'
reads "no-break and wide blanks" '\xc2\xa0vfs_write\xe2\x80\xafext4:*\xe3\x80\x80\n'
reads "comments, with any text" '# * "f\xfcr" /*\nvfs_write # *\next4:*#vfs_read'

refuses '/*\n * disk\n */\nvfs_write\n' 1 'only # starts a comment'
refuses 'vfs_write\r\nvfs_read // and schedule\r\n' 2 'only # starts a comment'
refuses '\r\r; vfs_write' 3 '# before a comment'
refuses 'vfs_write; vfs_read;' 1 'commas or blanks'
refuses '# quoted\n"vfs_write"' 2 'without quotes'
refuses "'vfs_*'" 1 'without quotes'
refuses '\xe2\x80\x9cvfs_write\xe2\x80\x9d' 1 'outside ASCII'
refuses 'vfs\xe2\x80\x8b_wr*' 1 'outside ASCII'
refuses '\xff\xfe#\0\n\0v\0' 1 'UTF-16'
refuses '#\0\n\0v\0' 1 'UTF-16'
refuses 'vfs_write\n# a comment\0' 2 'binary'
refuses 'ext4: *' 1 'a name is missing'
refuses '1. vfs_write' 1 'no name starts like that'
refuses '0xffffffff81000000' 1 'not its address'
for word in '-vfs_read' '!vfs_read' 'vfs_read()' 'allow=vfs_read' 'a:b:c' '@site' 'vfs_read~2' 'vfs_\\*'; do
	refuses "vfs_*\\n$word" 2 'a pattern is NAME or MODULE:NAME'
done
for word in 'vfs_[rw' 'vfs_[]' 'vfs_[^r]*' 'ext[:4]*'; do
	refuses "$word" 1 'write a set as'
done
for word in '*' '**' '*:*' '?*' '*_*' '*e*' '[a-z_]*' '[!0]*' 'v*:*' '*:[a-z]*' 'vfs_ *' '* vfs_write'; do
	refuses "$word" 1 'write all-functions'
done

printf 'all-functions 9p:* nf-nat:* vfs_[!a-c]?a* *.isra.0' >allow
run ktau allow check allow
is "all that the syntax has" "$status $(tr '\n' ' ' <<<"$out")" "0 $(<allow) "

printf '%16384s' vfs_write >allow
check "a file at the limit is taken" ktau allow check allow
echo >>allow
run ktau allow check allow
like "and one past it is not" "$status $err" '^1 .*past its limit of 16384'
mkfifo pipe
run ktau allow check pipe
like "nor is a pipe" "$status $err" '^1 .*not a regular file'
run ktau allow check absent
like "a missing file is named" "$status $err" '^1 .*absent: No such file'

finish
