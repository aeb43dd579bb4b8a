cmake_minimum_required(VERSION 3.21)
project(examples LANGUAGES CXX)

find_package(corymb REQUIRED)

add_executable(shop shop.cpp)
target_link_libraries(shop PRIVATE corymb::core)

add_executable(search search.cpp)
target_link_libraries(search PRIVATE corymb::core)
