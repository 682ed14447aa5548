# take-built.pl FOLDER REFERENCE PREFIX [scripts]: copies to PREFIX the programs and shared libraries under FOLDER that
# are newer than the file REFERENCE, and that the project has not installed there. Scripts count only if asked for.
use strict;
use warnings;
use File::Basename qw(basename);
use File::Copy qw(cp);
use File::Find;
use File::Path qw(make_path);
use Time::HiRes qw(stat);

my ($folder, $reference, $prefix, $scripts) = @ARGV;
my $start = (stat $reference)[9];

my %installed;
for my $place (grep -d, map "$prefix/$_", qw(bin sbin lib lib64), map "lib/$_-linux-gnu", qw(x86_64 aarch64)) {
	opendir my $entries, $place or die "$place: $!\n";
	$installed{$_} = 1 for grep !-d "$place/$_", readdir $entries;
}

sub is_elf {
	open my $file, '<:raw', $_[0] or die "$_[0]: $!\n";
	read $file, my $magic, 4;
	return $magic eq "\x7fELF";
}

my (%libraries, %programs);
find({ no_chdir => 1, preprocess => sub { sort grep !/^(CMakeFiles|meson-private|\.git)$/, @_ }, wanted => sub {
	my $name = basename $_;
	return if $installed{$name} || !-f || (stat $_)[9] < $start;
	if ($name =~ /\.so(\.[\d.]+)?$/) {
		$libraries{$name} //= $_;
	} elsif ((stat $_)[2] & 0100 && (is_elf($_) || $scripts)) {
		push @{$programs{$name}}, $_;
	}
} }, $folder);

sub take {
	my ($file, $kind, $name) = @_;
	make_path("$prefix/$kind");
	cp($file, "$prefix/$kind/$name") or die "$file: $!\n";
}

sub needs { `readelf --dynamic \Q$_[0]\E 2>/dev/null` =~ /\(NEEDED\).*\[(.*)\]/g }

# A library replaces the system's of that name. So where a project says which it offers, a test's stand-in stays out.
my @wanted = %installed ? map needs($_), map @$_, values %programs : keys %libraries;
while (defined(my $name = shift @wanted)) {
	my $file = delete $libraries{$name} or next;
	my $sibling = -l $file && readlink $file;
	if ($sibling && $sibling !~ m{/}) {
		make_path("$prefix/lib");
		symlink $sibling, "$prefix/lib/$name";
	} else {
		take($file, 'lib', $name);
	}
	push @wanted, $sibling || (), needs($file);
}
for my $name (keys %programs) {
	my @files = @{$programs{$name}};
	@files = grep !-l, @files if grep !-l, @files;
	# No guess between two of one name: a/bench and b/bench become a-bench and b-bench.
	take($_, 'bin', @files == 1 ? $name : substr($_, length "$folder/") =~ s{\.libs/}{}r =~ tr{/}{-}r) for @files;
}
