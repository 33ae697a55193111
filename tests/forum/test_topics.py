"""A topic's life, the service messages that it leaves, and the rights that each step needs."""

import pytest


async def test_the_bot_hears_the_service_messages_it_caused(forum, bot):
    topic = (await bot.create_forum_topic(forum.chat_id, "Plans")).message_thread_id
    assert await bot.edit_forum_topic(forum.chat_id, topic, name="Ideas")
    assert await bot.close_forum_topic(forum.chat_id, topic)
    assert (forum.topic_named("Ideas"), forum.topics[topic].closed) == (topic, True)
    assert await bot.reopen_forum_topic(forum.chat_id, topic)
    assert forum.messages(topic) == []
    assert await bot.delete_forum_topic(forum.chat_id, topic)
    assert forum.topics == {}
    messages = [update.message for update in await bot.get_updates()]
    kinds = [f"forum_topic_{what}" for what in ("created", "edited", "closed", "reopened")]
    assert [message.content_type for message in messages] == kinds
    assert {(m.from_user.id, m.message_thread_id) for m in messages} == {(forum.bot.id, topic)}
    assert messages[0].message_id == topic


async def test_a_rename_is_announced_and_a_deletion_is_not(forum, bot, refusal):
    topic = forum.create_topic("Plans")
    message = forum.say("hello", topic)
    forum.rename_topic(topic, "Ideas")
    forum.delete_topic(topic)
    assert (await bot.get_updates())[-1].message.forum_topic_edited.name == "Ideas"
    assert await refusal("sendMessage", message_thread_id=topic, text="hi") == "message thread not found"
    assert await refusal("deleteMessage", message_id=message.id) == "message to delete not found"
    assert await bot.send_chat_action(forum.chat_id, "typing", message_thread_id=topic)
    for verb in ("edit", "close", "reopen", "delete"):
        assert await refusal(f"{verb}ForumTopic", message_thread_id=topic, name="x") == "TOPIC_ID_INVALID"


async def test_names_and_changes_that_change_nothing(forum, bot, refusal):
    assert (await bot.create_forum_topic(forum.chat_id, "가" * 200)).name == "가" * 128
    assert await refusal("createForumTopic", name=" ") == "title must be non-empty"
    topic = forum.create_topic("Plans")
    assert await refusal("editForumTopic", message_thread_id=topic, name="Plans") == "TOPIC_NOT_MODIFIED"
    assert await refusal("reopenForumTopic", message_thread_id=topic) == "TOPIC_NOT_MODIFIED"
    assert await refusal("deleteMessage", message_id=topic) == "message can't be deleted"


@pytest.mark.parametrize(
    ("method", "right", "what"),
    [
        ("createForumTopic", "can_manage_topics", "create a topic"),
        ("editForumTopic", "can_manage_topics", "edit the topic"),
        ("closeForumTopic", "can_manage_topics", "close or open the topic"),
        ("deleteForumTopic", "can_delete_messages", "delete thread messages"),
    ],
)
async def test_a_missing_right(forum, refusal, method, right, what):
    topic = forum.create_topic("Plans")
    forum.rights.remove(right)
    assert await refusal(method, message_thread_id=topic, name="x") == f"not enough rights to {what}"


async def test_a_closed_topic_stops_only_a_bot_that_cannot_manage_it(forum, bot, refusal):
    theirs = forum.create_topic("Theirs")
    own = (await bot.create_forum_topic(forum.chat_id, "Own")).message_thread_id
    await bot.close_forum_topic(forum.chat_id, theirs)
    assert await bot.send_message(forum.chat_id, "hi", message_thread_id=theirs)
    forum.rights.remove("can_manage_topics")
    assert await refusal("sendMessage", message_thread_id=theirs, text="hi") == "TOPIC_CLOSED"
    assert await bot.close_forum_topic(forum.chat_id, own)
    assert await bot.send_message(forum.chat_id, "hi", message_thread_id=own)
