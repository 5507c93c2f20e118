// SPDX-License-Identifier: GPL-2.0
// Moves 1 MiB through each kind of C++ stream.
#include <fstream>
#include <iostream>

// Its destructor writes the last of it, after main().
static std::ofstream late("late");

int main()
{
	const std::string line(1023, 'x');
	std::ofstream out("file");

	for (int i = 0; i < 1024; i++) {
		out << line << '\n';
		late << line << '\n';
	}
	out.close();

	std::ifstream in("file");

	for (std::string text; std::getline(in, text);)
		std::cout << text << '\n';
	return 0;
}
